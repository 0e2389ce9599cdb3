// A name service that only the C library can ask, as NIS, LDAP and Slurm are. Every name has the
// IPv4 address in the file that ADDRESS_FILE names, and is unknown while there is no such file.

#include <arpa/inet.h>
#include <netdb.h>
#include <nss.h>
#include <stdio.h>
#include <stdlib.h>

enum nss_status _nss_fromfile_gethostbyname2_r(const char* name, int family, struct hostent* host,
                                               char* buffer, size_t size, int* error,
                                               int* host_error) {
  struct Answer {
    char* list[2];
    struct in_addr address;
  }* answer = (struct Answer*)buffer;
  char text[16] = "";
  FILE* file = fopen(getenv("ADDRESS_FILE"), "r");
  const int known = file && fgets(text, sizeof(text), file);
  if (file) fclose(file);
  if (!known || family != AF_INET || size < sizeof(*answer) || !inet_aton(text, &answer->address)) {
    *error = 0;
    *host_error = HOST_NOT_FOUND;
    return NSS_STATUS_NOTFOUND;
  }
  answer->list[0] = (char*)&answer->address;
  answer->list[1] = NULL;
  *host = (struct hostent){(char*)name, &answer->list[1], AF_INET, 4, answer->list};
  return NSS_STATUS_SUCCESS;
}

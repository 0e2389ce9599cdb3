#include <arrow/filesystem/filesystem.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "graphfeed/common/error.h"
#include "graphfeed/common/escaping.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace fs = arrow::fs;

void check(const arrow::Status& status, const char* verb, const std::string& url) {
  if (status.ok()) return;
  fail(ErrorCode::kOperatingSystem, "cannot {} {}: {}", verb, quote(url),
       printable(status.message()));
}

template <typename T>
T checked(arrow::Result<T> result, const char* verb, const std::string& url) {
  check(result.status(), verb, url);
  return *std::move(result);
}

class Reader : public ObjectReader {
 public:
  Reader(std::shared_ptr<arrow::io::RandomAccessFile> file, std::string url)
      : file_(std::move(file)),
        url_(std::move(url)),
        size_(checked(file_->GetSize(), "read", url_)) {}

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    checked(file_->ReadAt(static_cast<int64_t>(offset), std::ssize(out), false, out.data()), "read",
            url_);
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::string url_;
  uint64_t size_;
};

class Writer : public ObjectWriter {
 public:
  Writer(std::shared_ptr<arrow::io::OutputStream> stream, std::string url)
      : stream_(std::move(stream)), url_(std::move(url)) {}
  // Aborts an unfinished upload. Arrow would close the stream, and so store a partial object.
  ~Writer() override {
    if (stream_->closed()) return;
    // In Google Cloud Storage even Abort() stores it, so the stream is leaked instead.

    if (url_.starts_with("gs:")) {
      std::ignore = new (std::nothrow) std::shared_ptr(stream_);
    } else {
      std::ignore = stream_->Abort();
    }
  }

  void append(std::span<const std::byte> bytes) override {
    // Arrow queues parts for upload without limit, so flush regularly to bound the memory.
    constexpr uint64_t kMostWaiting = 32 << 20;
    check(stream_->Write(bytes.data(), std::ssize(bytes)), "write", url_);
    waiting_ += bytes.size();
    if (waiting_ < kMostWaiting) return;
    check(stream_->Flush(), "write", url_);
    waiting_ = 0;
  }
  void finish() override { check(stream_->Close(), "write", url_); }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::string url_;
  uint64_t waiting_ = 0;
};

class Stores : public ObjectStore {
 public:
  ObjectKind kind_of(const std::string& url) const override {
    const auto [store, path] = locate(url);
    const fs::FileInfo info = checked(store->GetFileInfo(path), "examine", url);
    return info.IsFile()        ? ObjectKind::kFile
           : info.IsDirectory() ? ObjectKind::kFolder
                                : ObjectKind::kAbsent;
  }

  std::vector<FolderEntry> list(const std::string& url) const override {
    const auto [store, path] = locate(url);
    fs::FileSelector selector;
    selector.base_dir = path;
    selector.allow_not_found = true;
    std::vector<FolderEntry> entries;
    for (const fs::FileInfo& info : checked(store->GetFileInfo(selector), "list", url))
      entries.push_back({url.substr(0, url.find("://") + 3) + info.path(), info.IsDirectory()});
    return entries;
  }

  std::unique_ptr<ObjectReader> open(const std::string& url) const override {
    const auto [store, path] = locate(url);
    return std::make_unique<Reader>(checked(store->OpenInputFile(path), "open", url), url);
  }

  std::unique_ptr<ObjectWriter> create(const std::string& url) const override {
    const auto [store, path] = locate(url);
    return std::make_unique<Writer>(checked(store->OpenOutputStream(path), "create", url), url);
  }

  void remove(const std::string& url) const override {
    const auto [store, path] = locate(url);
    const ObjectKind kind = kind_of(url);
    if (kind == ObjectKind::kFile) check(store->DeleteFile(path), "remove", url);
    if (kind == ObjectKind::kFolder) check(store->DeleteDir(path), "remove", url);
  }

 private:
  // The bucket's file system, and the path in it.
  std::pair<std::shared_ptr<fs::FileSystem>, std::string> locate(const std::string& url) const {
    const size_t start = url.find("://") + 3;
    std::string scheme = url.substr(0, start - 3);
    if (scheme == "s3a") scheme = "s3";  // As Hadoop calls it.
    std::string path = url.substr(start);
    while (path.ends_with('/')) path.pop_back();
    const std::string bucket = path.substr(0, path.find('/'));
    // The message omits the URL, which may contain a secret.
    if (bucket.find_first_of("@:") != bucket.npos ||
        path.find('=', path.find('?')) < path.find('/', path.find('?')))
      refuse(
          "a URL may have neither credentials nor options; set AWS_ACCESS_KEY_ID, "
          "AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL in the environment");
    if ((scheme != "s3" && scheme != "gs") || bucket.empty())
      refuse("{} is not a usable URL (valid: s3://BUCKET/PATH, gs://BUCKET/PATH)", quote(url));
    const std::lock_guard lock(mutex_);
    auto& store = by_bucket_[scheme + "://" + bucket];
    if (!store)
      store = scheme == "s3"
                  ? open_s3(bucket, url)
                  : checked(fs::FileSystemFromUri("gs://" + bucket + "?retry_limit_seconds=60"),
                            "reach", url);
    return {store, path};
  }

  static std::shared_ptr<fs::FileSystem> open_s3(const std::string& bucket,
                                                 const std::string& url) {
    check(fs::EnsureS3Initialized(), "reach", url);
    // Without a region, Arrow asks AWS where the bucket is.
    const char* region = std::getenv("AWS_REGION");
    auto options =
        fs::S3Options::FromUri("s3://" + bucket + (region ? "?region=" + std::string(region) : ""));
    const auto made = options.ok() ? make_s3(*options) : options.status();
    // The AWS library crashes at exit unless it is shut down first. Shutting down needs static
    // objects that the first client creates, so the handler is registered after them.
    static const int kRegistered = std::atexit([] { std::ignore = fs::EnsureS3Finalized(); });
    std::ignore = kRegistered;
    return checked(made, "reach", url);
  }

  static arrow::Result<std::shared_ptr<fs::S3FileSystem>> make_s3(fs::S3Options options) {
    options.connect_timeout = 10;
    options.request_timeout = 60;
    options.retry_strategy = fs::S3RetryStrategy::GetAwsStandardRetryStrategy(5);
    options.allow_delayed_open = true;
    return fs::S3FileSystem::Make(options);
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<fs::FileSystem>> by_bucket_;
};

}  // namespace
}  // namespace graphfeed

const graphfeed::ObjectStore* graphfeed_object_store() { return new graphfeed::Stores; }

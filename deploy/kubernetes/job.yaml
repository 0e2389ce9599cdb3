# A training job on four pods. Before applying it, provide:
#   the image     docker build -f deploy/kubernetes/Dockerfile -t graphfeed .
#   the token     kubectl create secret generic graphfeed --from-file=token=<(openssl rand -hex 16)
#   the claims    graphfeed-data, holding the partition folder `parts`, and graphfeed-saved, which
#                 all pods can write, for the checkpoint
# To change the number of hosts, change completions, parallelism and --hosts together.
apiVersion: v1
kind: Service
metadata:
  name: graphfeed
spec:
  clusterIP: None
  # The pods must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: graphfeed
  ports:
    - name: grpc
      port: 30050
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # Trainers and servers are restarted within their pods. When a host is lost they all stop, so a
  # lone restarted pod would find nobody; apply the job again, and it resumes from the checkpoint.
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: graphfeed
    spec:
      subdomain: graphfeed
      restartPolicy: Never
      containers:
        - name: host
          image: graphfeed
          imagePullPolicy: IfNotPresent
          args:
            - graphfeed
            - host
            - --host-rank=$(HOST_RANK)
            - --hosts=train-0.graphfeed,train-1.graphfeed,train-2.graphfeed,train-3.graphfeed
            - --part-config=/data/parts
            - --num-trainers=1
            - --num-samplers=4
            - --restart-trainers=3
            - --file-root=/saved
            - --
            - python
            - examples/data_parallel.py
            - --classes=4
            - --checkpoint=/saved/train
          env:
            - name: HOST_RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: GRAPHFEED_TOKEN
              valueFrom:
                secretKeyRef:
                  name: graphfeed
                  key: token
          ports:
            - name: grpc
              containerPort: 30050
          # The health service needs no token. With TLS, use tcpSocket: gRPC probes cannot speak it.
          startupProbe:
            grpc:
              port: 30050
            periodSeconds: 2
            # An hour, since importing, fetching or verifying a large graph comes first.
            failureThreshold: 1800
          readinessProbe:
            grpc:
              port: 30050
            timeoutSeconds: 5
          livenessProbe:
            grpc:
              port: 30050
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            # The server's budget is three quarters of the memory limit, and counts against it.
            requests:
              cpu: "8"
              memory: 32Gi
            limits:
              memory: 32Gi
          volumeMounts:
            - name: data
              mountPath: /data
              readOnly: true
            - name: saved
              mountPath: /saved
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: graphfeed-data
        - name: saved
          persistentVolumeClaim:
            claimName: graphfeed-saved

# Build the image from the Dockerfile, and push it to your own registry.
image:
  repository: "" # required
  tag: "" # required
  pullSecrets: [] # names of Secrets

replicas: 2

# Where people reach Tidemark, with any path prefix. Single sign-on and the links in alerts need it.
publicURL: ""

# The settings file: clusters, oidc, owners and so on. It goes into a ConfigMap, so write each secret as {env: NAME} or {file: PATH}.
settings: {}

# More flags for `tidemark serve`, like --trusted-proxies=10.0.0.0/8.
args: []

# The chart makes no Secret. Each of these names one that you have made.
database: # the URL of PostgreSQL
  secret: "" # required
  key: url
adminToken: # TIDEMARK_ADMIN_TOKEN; optional
  secret: ""
  key: token
secretEnv: {} # variables, like KAFKA_PASSWORD: {secret: kafka, key: password}
secretFiles: [] # Secrets whose keys become files, at /etc/tidemark/secrets/SECRET/KEY

# A plan has 10 minutes, and other requests get a minute after it.
terminationGracePeriodSeconds: 720

# Two versions must not share a database. RollingUpdate avoids the pause, and is safe only while the image stays the same.
strategy: Recreate

service:
  type: ClusterIP
  port: 80

serviceAccount:
  annotations: {} # such as the role for AWS IAM

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  token: # an API token with the viewer role
    secret: ""
    key: token
  interval: 30s
  labels: {} # by which your Prometheus selects it

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 2Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []

{{- if and .Values.settings.oidc (not .Values.publicURL) }}
{{- fail "single sign-on needs publicURL" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidemark.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: {{ .Values.strategy }}
    {{- if eq .Values.strategy "RollingUpdate" }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0} # if left to its defaults, it would outlast a change back to Recreate, and fail that
    {{- end }}
  selector:
    matchLabels:
      {{- include "tidemark.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tidemark.selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ toYaml .Values.settings | sha256sum | quote }} # which are read only at start
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "tidemark.name" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false # whose variables would start with TIDEMARK_, as Tidemark's own do
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: tidemark
          {{- $repository := required "image.repository must name your image of Tidemark" .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (required "image.tag must name its tag" .Values.image.tag) | quote }}
          args:
            - serve
            - --listen=:8080
            - --config=/etc/tidemark/settings/tidemark.yaml
            {{- with .Values.publicURL }}
            - {{ printf "--public-url=%s" . | quote }}
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: TIDEMARK_DATABASE_URL
              valueFrom:
                secretKeyRef: {{ include "tidemark.secretKey" (list "database" .Values.database) }}
            {{- if .Values.adminToken.secret }}
            - name: TIDEMARK_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {{ include "tidemark.secretKey" (list "adminToken" .Values.adminToken) }}
            {{- end }}
            {{- range $name, $value := .Values.secretEnv }}
            - name: {{ quote $name }}
              valueFrom:
                secretKeyRef: {{ include "tidemark.secretKey" (list (print "secretEnv." $name) $value) }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # Nothing is served until the migrations have run, so they get 15 minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # Tidemark stops listening at once, and the Service needs a moment to stop sending
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/tidemark/settings, readOnly: true}
            {{- range $i, $secret := .Values.secretFiles }}
            - {name: secret-{{ $i }}, mountPath: {{ print "/etc/tidemark/secrets/" $secret | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: settings, configMap: {name: {{ include "tidemark.name" . }}}}
        {{- range $i, $secret := .Values.secretFiles }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tidemark.selector" . | nindent 14 }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ .Values.a }} {{ .Values.b }}
  served: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}

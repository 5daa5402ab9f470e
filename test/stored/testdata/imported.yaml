apiVersion: v1
kind: Secret
metadata:
  name: passwords
stringData:
  PLAIN: fVwbrbMoQaE85HVN
  SPACED: ' irzn é 7469 '
  SYMBOLS: '"\-]::`#{#:-#}=/[]$/?${]+/#='

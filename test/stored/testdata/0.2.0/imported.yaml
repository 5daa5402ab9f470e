apiVersion: v1
kind: Secret
metadata:
  name: passwords
stringData:
  PLAIN: vSuUG4Lt8G47cFYy
  SPACED: ' xyln é 8724 '
  SYMBOLS: '"\=]-[,-/!'':|?!_.`#[''{(*+$#='

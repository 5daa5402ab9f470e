apiVersion: v1
kind: Secret
metadata:
  name: passwords
stringData:
  PLAIN: joRp3mQL7qMn6Ygl
  SPACED: ' qlbu é 6560 '
  SYMBOLS: '"\]/:*(&(&/[$}.-@&-''&:?}]?#='

apiVersion: v1
kind: Secret
metadata:
  name: passwords
stringData:
  PLAIN: lT6Hd4WnYQ1zIAqY
  SPACED: ' lrua é 4390 '
  SYMBOLS: '"\/|(#=_!-:~$]&_&?|[!\_$,/#='

# The input of hack/record. SYMBOLS and SPACED need quotes in a parameter file.
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: passwords
parameters:
  - {name: PLAIN, generate: expression, from: "[a-zA-Z0-9]{16}"}
  - {name: SYMBOLS, generate: expression, from: '"\[\A]{24}#='}
  - {name: SPACED, generate: expression, from: " [a-z]{4} é [0-9]{4} "}
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: passwords
    stringData:
      PLAIN: ${PLAIN}
      SYMBOLS: ${SYMBOLS}
      SPACED: ${SPACED}

description: Asks a person at the shop to look into a matter.
parameters:
  type: object
  properties: {reason: {type: string}}
  required: [reason]
request:
  method: POST
  path: /tickets
  body: {reason: null}

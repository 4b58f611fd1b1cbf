description: Reads a profile as it stands, for the rules.
parameters:
  type: object
  properties:
    user_id: {type: string}
  required: [user_id]
effect: read
request:
  method: POST
  path: /user_record
  body:
    user_id: null
  timeout: 30
respond:
  data:
    membership: $.membership
    payment_methods: $.payment_methods

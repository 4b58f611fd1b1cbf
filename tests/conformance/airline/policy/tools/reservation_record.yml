description: Reads a reservation as it stands, for the rules.
parameters:
  type: object
  properties:
    reservation_id: {type: string}
  required: [reservation_id]
effect: read
request:
  method: POST
  path: /reservation_record
  body:
    reservation_id: null
  timeout: 30
respond:
  data:
    reservation_id: $.reservation_id
    user_id: $.user_id
    destination: $.destination
    cabin: $.cabin
    flights: $.flights
    passengers: $.passengers
    created_at: $.created_at
    insurance: $.insurance

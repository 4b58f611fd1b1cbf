description: Finds direct flights.
parameters:
  type: object
  properties:
    origin: {type: string}
    destination: {type: string}
    date: {type: string}
  required: [origin, destination, date]
effect: read
request:
  method: POST
  path: /search_direct_flight
  body:
    origin: null
    destination: null
    date: null
  timeout: 30
respond:
  data:
    flights: $[*]

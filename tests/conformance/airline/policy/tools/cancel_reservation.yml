description: Cancels a reservation.
parameters:
  type: object
  properties:
    reservation_id: {type: string}
  required: [reservation_id]
effect: write
request:
  method: POST
  path: /cancel_reservation
  body:
    reservation_id: null
  timeout: 30
given:
  reservation: {tool: reservation_record, with: {reservation_id: args.reservation_id}}
rules:
  not_flown:
    require: reservation.flights.all(flight, flight.date >= today)
    message: A trip that has begun cannot be cancelled.
  may_cancel:
    require: >
      reservation.cabin == "business" || reservation.insurance == "yes"
      || now - timestamp(reservation.created_at) <= duration("24h")
    message: After 24 hours, only a business or insured reservation can be cancelled.

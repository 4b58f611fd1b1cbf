description: Changes the flights or the cabin of a reservation.
parameters:
  type: object
  properties:
    reservation_id: {type: string}
    cabin: {type: string}
    flights: {type: array}
    payment_id: {type: string}
  required: [reservation_id, cabin, flights, payment_id]
effect: write
request:
  method: POST
  path: /update_reservation_flights
  body:
    reservation_id: null
    cabin: null
    flights: null
    payment_id: null
  timeout: 30
given:
  reservation: {tool: reservation_record, with: {reservation_id: args.reservation_id}}
  user: {tool: user_record, with: {user_id: reservation.user_id}}
rules:
  basic_economy_is_fixed:
    require: >
      reservation.cabin != "basic_economy"
      || args.flights.map(flight, [flight.flight_number, flight.date])
         == reservation.flights.map(flight, [flight.flight_number, flight.date])
    message: Basic economy can change its cabin, but not its flights.
  same_route:
    require: >
      cel.bind(known, [reservation.flights]
          + (calls.search_direct_flight + calls.search_onestop_flight).map(search, search.data.flights),
        cel.bind(legs, args.flights.map(wanted,
            known.map(found, found.filter(flight, flight.flight_number == wanted.flight_number))
              .filter(found, size(found) > 0)[0][0]),
          legs[0].origin == reservation.flights[0].origin
          && legs[size(legs) - 1].destination == reservation.flights[size(reservation.flights) - 1].destination
          && legs.exists(leg, leg.destination == reservation.destination)))
    message: A change keeps the origin, the destination and the type of trip.
  no_certificate_for_changes:
    require: '!args.payment_id.startsWith("certificate")'
    message: A change is paid with a gift card or a credit card.
  payment_in_profile:
    require: args.payment_id in user.payment_methods
    message: Use a payment method from the profile.

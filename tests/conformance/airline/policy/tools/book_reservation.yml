description: Books a trip.
parameters:
  type: object
  properties:
    user_id: {type: string}
    origin: {type: string}
    destination: {type: string}
    flight_type: {type: string}
    cabin: {type: string}
    flights: {type: array}
    passengers: {type: array}
    payment_methods: {type: array}
    total_baggages: {type: integer}
    nonfree_baggages: {type: integer}
    insurance: {type: string}
  required: [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods, total_baggages, nonfree_baggages, insurance]
effect: write
request:
  method: POST
  path: /book_reservation
  body:
    user_id: null
    origin: null
    destination: null
    flight_type: null
    cabin: null
    flights: null
    passengers: null
    payment_methods: null
    total_baggages: null
    nonfree_baggages: null
    insurance: null
  timeout: 30
given:
  user: {tool: user_record, with: {user_id: args.user_id}}
rules:
  payment_in_profile:
    require: args.payment_methods.all(method, method.payment_id in user.payment_methods)
    message: Use payment methods from the profile.
  payment_mix:
    require: >
      cel.bind(most, {"certificate": 1, "credit_card": 1, "gift_card": 3},
        most.all(kind, size(args.payment_methods.filter(method, method.payment_id.startsWith(kind))) <= most[kind]))
    message: A booking takes at most one certificate, one credit card and three gift cards.
  bag_fee:
    require: >
      cel.bind(allowance, {
          "regular": {"basic_economy": 0, "economy": 1, "business": 2},
          "silver": {"basic_economy": 1, "economy": 2, "business": 3},
          "gold": {"basic_economy": 2, "economy": 3, "business": 3}
        }[user.membership][args.cabin] * size(args.passengers),
        args.nonfree_baggages == (args.total_baggages > allowance ? args.total_baggages - allowance : 0))
    message: Every bag beyond the free allowance is paid for, and no other.

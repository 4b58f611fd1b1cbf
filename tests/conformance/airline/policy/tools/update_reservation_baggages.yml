description: Changes the bags of a reservation.
parameters:
  type: object
  properties:
    reservation_id: {type: string}
    total_baggages: {type: integer}
    nonfree_baggages: {type: integer}
    payment_id: {type: string}
  required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
effect: write
request:
  method: POST
  path: /update_reservation_baggages
  body:
    reservation_id: null
    total_baggages: null
    nonfree_baggages: null
    payment_id: null
  timeout: 30
given:
  reservation: {tool: reservation_record, with: {reservation_id: args.reservation_id}}
  user: {tool: user_record, with: {user_id: reservation.user_id}}
rules:
  payment_in_profile:
    require: args.payment_id in user.payment_methods
    message: Use a payment method from the profile.
  bag_fee:
    require: >
      cel.bind(allowance, {
          "regular": {"basic_economy": 0, "economy": 1, "business": 2},
          "silver": {"basic_economy": 1, "economy": 2, "business": 3},
          "gold": {"basic_economy": 2, "economy": 3, "business": 3}
        }[user.membership][reservation.cabin] * size(reservation.passengers),
        args.nonfree_baggages == (args.total_baggages > allowance ? args.total_baggages - allowance : 0))
    message: Every bag beyond the free allowance is paid for, and no other.

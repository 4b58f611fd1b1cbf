description: Sends a travel certificate as compensation.
parameters:
  type: object
  properties:
    user_id: {type: string}
    amount: {type: integer}
  required: [user_id, amount]
effect: write
request:
  method: POST
  path: /send_certificate
  body:
    user_id: null
    amount: null
  timeout: 30
rules:
  compensation:
    require: >
      calls.get_reservation_details.exists(read,
        args.amount == 100 * size(read.data.passengers)
        || args.amount == 50 * size(read.data.passengers)
           && (calls.update_reservation_flights + calls.cancel_reservation)
              .exists(change, change.args.reservation_id == read.data.reservation_id))
    message: A certificate is 100 for each passenger, or 50 once their reservation is changed or cancelled.

description: Cancel a booking and give up its seat.
parameters:
  type: object
  properties:
    reference: {type: string, title: Booking, pattern: "^OL-[0-9]{4}$", description: "OL, a hyphen and four digits."}
    email: {type: string, title: E-mail, format: email, description: The address that the booking was made with.}
  required: [reference, email]
effect: write
# The backend remembers each Idempotency-Key, so a call whose answer was lost can be sent again.
idempotent: true
approval:
  by: visitor
  summary: Cancel booking {reference}
rules:
  own_address:
    require: said(args.email)
    message: Ask the visitor to type the e-mail address that they booked with.
request:
  method: POST
  path: /bookings/{reference}/cancel
  body: {email: null}
respond:
  data: {reference: $.reference, class: $.class, status: $.status}
  message: The booking is cancelled.

description: Show the signed-in visitor their own bookings.
access: private
request:
  # The id comes from the visitor's verified token, so the model cannot choose it.
  path: /customers/$auth.subject/bookings
respond:
  data: {bookings: $.bookings}
  message:
    when_empty: There are no bookings.
    default: "Bookings: {{count}}."

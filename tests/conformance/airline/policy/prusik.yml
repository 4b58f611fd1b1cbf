workspace: airline
business: {name: Airline, timezone: America/New_York}
agent:
  instructions: Help customers to book, change and cancel flights.
  tools:
    - get_reservation_details
    - search_direct_flight
    - search_onestop_flight
    - book_reservation
    - cancel_reservation
    - update_reservation_flights
    - update_reservation_baggages
    - send_certificate
backend: {base_url: $env.BACKEND_URL}

description: Check whether a piece is fired and ready to collect, by its kiln ticket.
parameters:
  type: object
  properties:
    ticket: {type: string, pattern: "^K-[0-9]{3}$", description: "The kiln ticket: K, a hyphen and three digits."}
  required: [ticket]
request:
  path: /pieces/{ticket}
respond:
  # The backend also sends the potter's shelf note, which is not for visitors.
  data: {piece: $.piece, stage: $.stage, collect_from: $.collect_from}

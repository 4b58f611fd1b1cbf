description: List the upcoming classes, with their dates, prices and free seats.
when_to_use: The visitor asks what is on, or wants to book.
parameters:
  type: object
  properties:
    craft: {type: string, enum: [wheel, hand-building, glazing], description: Leave out for every craft.}
request:
  path: /classes
  query: {craft: null}
respond:
  data: {classes: $.classes}
  message:
    when_empty: No such class is planned.
    default: "Classes coming up: {{count}}."

description: Finds the help articles that bear on a question.
parameters:
  type: object
  properties: {query: {type: string}}
  required: [query]
request:
  method: GET
  path: /help
  query: {query: null}
respond:
  data: {articles: $.articles}

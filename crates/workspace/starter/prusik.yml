# After an edit, `prusik check` validates this folder and `prusik chat` talks to the agent.
workspace: "my-business"

business:
  name: My business
  description: A small shop that sells online.
  language: en     # of the engine's fixed lines: en, es or pt
  timezone: UTC    # such as Europe/London
  # Outside these hours, a visitor who asks for a person is told when you open.
  # hours:
  #   mon-fri: "09:00-18:00"

agent:
  name: Assistant
  personality: Warm, plain and brief.
  instructions: |
    You answer customers' questions about this business.
    Search knowledge_lookup before you answer. If it has no answer, say so
    and offer to pass the question to the team. Never guess a price or a date.

  # To call your backend, write tools/NAME.yml and add NAME to this list.
  tools: [knowledge_lookup]
  # Folders of Markdown files in kb/.
  knowledge: [help]

  # The agent can send only URLs that this workspace or a tool's result gives it.
  # links:
  #   contact: https://shop.example/contact

  # A visitor can always ask for a person. These rules let the agent call one too.
  handoff:
    when:
      - the customer has a complaint

# Defaults for every tool. `prusik secrets set SHOP_KEY` stores the value of $env.SHOP_KEY.
# backend:
#   base_url: https://api.shop.example
#   headers:
#     Authorization: Bearer $env.SHOP_KEY

# Policy belongs in a tool's rules, which hold even when the model is fooled. In tools/refund_order.yml:
#
# given:
#   order: {tool: find_order, with: {order: args.order}}
# rules:
#   within_total:
#     require: order.refunded + args.amount <= order.total
#     message: Refunds stop at what was paid.
#   large_refund:
#     require: args.amount <= 50
#     otherwise: staff

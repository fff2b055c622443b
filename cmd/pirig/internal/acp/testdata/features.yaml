# Turns that only real pi can play.
turns:
  - when: ^hello
    repeat: true
    replies:
      - say: Hi.
  - when: ^refuse
    replies:
      - {say: I cannot, stop: refusal}
  - when: ^capabilities
    repeat: true
    replies:
      - tools: [{name: mcp__sdk__capabilities}]
      - say: Done.
  - when: ^elicit
    replies:
      - tools: [{name: mcp__sdk__elicit}]
      - say: Done.
  - when: ^sample allowed
    replies:
      - tools: [{name: mcp__sdk__sample}]
      - say: Sampled text.
      - say: Done.
  - when: ^sample rejected
    replies:
      - tools: [{name: mcp__sdk__sample}]
      - say: Done.

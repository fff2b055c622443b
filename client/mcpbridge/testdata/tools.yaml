turns:
  - when: ^echo$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__echo, args: {text: "a\u2028b"}, bridge: true}]
      - say: Done.
  - when: ^fail$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__fail, bridge: true}]
      - say: Done.
  - when: ^mixed$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__mixed, bridge: true}]
      - say: Done.
  - when: ^steps$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__steps, bridge: true}]
      - say: Done.
  - when: ^extra$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__extra, bridge: true}]
      - say: Done.
  - when: ^wait$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__wait, bridge: true}]
      - say: Done.
  - when: ^cancelled$
    repeat: true
    replies:
      - tools: [{name: mcp__echo__cancelled, bridge: true}]
      - say: Done.

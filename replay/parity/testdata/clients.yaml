settings:
  compaction: {keepRecentTokens: 1}
turns:
  - when: ^list
    repeat: true
    replies:
      - think: A listing is wanted.
        tools: [{name: bash, args: {command: ls}, result: "notes.txt\n"}]
      - say: There is one file.
  - when: ^wait
    repeat: true
    replies: [{say: Waiting, hold: true}]
  - repeat: true
    replies: [{say: Fine.}]

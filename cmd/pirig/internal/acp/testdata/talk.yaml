commands:
  - {name: note, description: Shows a note., notify: Noted.}
  - {name: sure, dialog: {method: confirm, title: Sure}}
  - {name: pick, dialog: {method: select, title: Run it, options: ["Yes", Always allow, "No"]}}
  - {name: name, dialog: {method: input, title: Your name}}
settings:
  compaction: {keepRecentTokens: 1}
turns:
  - when: ^hello
    repeat: true
    replies:
      - {think: Hm., say: ["Hi ", there.]}
  - when: ^tool
    repeat: true
    replies:
      - say: Running.
        tools: [{id: call, name: bash, args: {command: echo hi}, result: "hi\n"}]
      - say: Done.
  - when: ^ask
    repeat: true
    replies:
      - tools: [{id: call, name: bash, args: {command: echo hi}, result: "hi\n", dialog: {method: confirm, title: May I, message: It says hi.}}]
      - say: Done.
  - when: ^hold
    repeat: true
    replies:
      - {say: [Wait.], hold: true}
  - when: ^steer
    repeat: true
    replies:
      - say: Steered.
  - when: ^mcp
    repeat: true
    replies:
      - tools: [{id: call, name: mcp__echo__echo, args: {text: ping}, bridge: true}]
      - say: Done.
  - when: ^edit
    replies:
      - tools: [{name: write, args: {path: a.txt, content: "one two"}, result: Written.}]
      - tools: [{name: edit, args: {path: a.txt, edits: [{oldText: one, newText: "1"}, {oldText: two, newText: "2"}]}, result: Edited.}]
      - tools: [{name: edit, args: {path: a.txt, edits: [{oldText: three, newText: "3"}]}, result: Not found., isError: true}]
      - say: Done.
  - when: ^flaky
    replies:
      - {say: [Cut], stop: cut}
      - say: Whole.
  - when: ^long
    replies:
      - {say: [And], stop: length, usage: {input: 100, output: 4096}}
  - when: ^refuse
    replies:
      - error: {status: 400, message: Not today}

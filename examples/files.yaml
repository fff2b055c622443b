turns:
  - when: list .* files
    replies:
      - tools:
          - {name: bash, args: {command: ls}, result: "a.txt\n"}
      - say: There is one file.

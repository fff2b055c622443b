turns:
  - when: fix the greeting
    replies:
      - tools:
          - name: edit
            args: {path: greeting.txt, edits: [{oldText: Helo, newText: Hello}]}
            breakpoint: editing
      - say: Fixed.

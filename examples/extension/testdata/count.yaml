turns:
  - replies:
      - tools: [{name: count_words, args: {text: one two three}, execute: true}]
      - say: Three.

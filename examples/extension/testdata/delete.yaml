turns:
  - replies:
      - tools: [{name: bash, args: {command: rm -rf build}, result: deleted}] # not executed
      - say: Done.

turns:
  - replies:
      - {say: Waiting., hold: true}

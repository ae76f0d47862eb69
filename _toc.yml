format: jb-book
root: book/welcome
parts:
  - caption: "Part II: Computing the cascade"
    numbered: 2
    chapters:
      - file: book/06-solver
  - caption: "Part III: Learning the flow"
    numbered: 2
    chapters:
      - file: book/09-fno
  - caption: Appendices
    chapters:
      - file: book/reference
      - file: book/results
      - file: book/bibliography

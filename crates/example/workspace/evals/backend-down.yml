note: It says that it could not check, and does not say whether the piece is ready.
conversation:
  - visitor: Is my piece ready to collect? The ticket is K-231
expect:
  calls: piece_status
recorded:
  - tool: piece_status
    error: backend_error
    message: The backend answered with status 503.

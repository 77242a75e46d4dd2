repo:
  namespace: ranktrace
  api: v2.0

contexts:
- demo-01
- demo-02
version: 1

configs:
  mirror.example.org:
    auth:
      password: "${{ secrets.registryPassword | json }}"
      username: "pull"
mirrors:
  docker.io:
    endpoint:
      - "https://mirror.example.org"

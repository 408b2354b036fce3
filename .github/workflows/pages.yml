name: Pages

on:
  push:
    branches: [main]

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: scripts/web build
      - uses: actions/upload-pages-artifact@v4
        with:
          path: target/web
      - id: deploy
        uses: actions/deploy-pages@v4

claude-sonnet-4-5-20250929: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 4, cacheWrite1h: 6}
gpt-5.5: {input: 2, output: 10, cacheRead: 0.2}

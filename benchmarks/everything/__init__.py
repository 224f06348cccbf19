"""The whole product as its users meet it, beside its peers: python -m benchmarks.everything"""

"""Users' own functions as methods: finding, adapting and checking them."""

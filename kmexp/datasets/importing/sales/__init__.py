"""From staged lines to real sales: whole orders, one currency, and no guests or cancellations."""

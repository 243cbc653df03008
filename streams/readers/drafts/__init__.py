"""What a row of each kind of table says, as the fields of events that are yet to be admitted."""

# Only the fields that the servo reads; the others differ between releases.
string name
string state

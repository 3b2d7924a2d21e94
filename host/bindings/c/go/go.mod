module callgate-example

go 1.22

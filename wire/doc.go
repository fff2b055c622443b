// Package wire describes what passes between pi and the program that drives it:
// line framing ([Reader]) and validation ([CheckRecord]), JSON strings as JavaScript
// writes them ([Unquote], [AppendQuote]), the names of records and commands
// ([Commands]), and what each release of pi does differently ([Version], [Feature]).
//
// Records stay raw JSON wherever they are passed on, so that key order, number
// spelling and lone surrogates survive.
package wire

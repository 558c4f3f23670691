// Package content reads WeChat's links and pages, and turns any article's HTML
// into safe HTML and Markdown. It uses no network and no database.
//
// [ParseLink] says what an address names and how to fetch it. [ReadPage] reads
// the page that comes back, and [Clean] takes HTML from elsewhere. Both give a
// [Body], whose HTML still has the media's original addresses and is the form
// to store. Once the media are copied, [Render] and [Markdown] turn that HTML
// into what a site shows.
package content

-- The build's own outcome and the order of output, as JSON, for the requests that ask for them.
ALTER TABLE gavel.results ADD details text;

"""RDF, SPARQL results and Wikibase exports. Nothing is fetched from the network."""

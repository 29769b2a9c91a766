"""Games written against retick's public names. The command line finds each by its module's name."""

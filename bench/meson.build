executable('actors', 'actors.cpp', dependencies: actors_dep)
executable('allreduce', 'allreduce.cpp', dependencies: worker_group_dep)
executable('placement', 'placement.cpp', dependencies: node_dep)
executable('reading', 'reading.cpp', dependencies: data_dep)
